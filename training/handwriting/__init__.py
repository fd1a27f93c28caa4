"""What real handwriting needs beyond MNIST: the ink graph, and the mix of data."""
