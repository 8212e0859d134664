"""All that a firmware's author sees: the header, the public functions around a step, and the CMake file."""
