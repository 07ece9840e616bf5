"""A CMake project that runs a kernel on a device, and on the emulator."""
