from pilegym.train.tasks.training import Training

TRAINING = Training()
