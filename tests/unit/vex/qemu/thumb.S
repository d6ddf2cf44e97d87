#define THUMB
#include "arm.S"
