// The emulator checks that elements [offset, offset + size) lie in an axis of a view.
#ifndef PTOGEN_IN_VIEW
#define PTOGEN_IN_VIEW(offset, size, extent) static_cast<void>((offset) + (size) + (extent))
#endif
