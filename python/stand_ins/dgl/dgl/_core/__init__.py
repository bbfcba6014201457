"""`DGLGraph`, built up from what it stores to its message passing."""
