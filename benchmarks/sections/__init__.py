"""One module for each thing that `make bench` measures."""
