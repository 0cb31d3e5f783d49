"""Tables of blobs, and running nets on them by compiling. `doppio.workspace` is the public face."""
