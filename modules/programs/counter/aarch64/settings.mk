PROCESSOR = n1
DECODER = -lcapstone
