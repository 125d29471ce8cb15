"""What compiled code is built from: compiling, vectors, random numbers and threads."""
