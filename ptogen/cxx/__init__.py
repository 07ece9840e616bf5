"""C++ as input: reading it with libclang, and building it with the host's compiler."""
