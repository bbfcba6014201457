"""NDArray, its exchange with other libraries, and the dense and id operations."""
