"""The pools of threads, processes and Ray nodes behind `jobs.Workers`."""
