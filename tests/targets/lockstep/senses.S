/* One branch on each kind of comparison. */
#include "frame.inc"
begin
.irp jump, jl, jge, ja, jbe, js, jno, jg, jnp
    cmp byte ptr [rsi], 0x30
    \jump out
    inc rsi
.endr
    quit 0
out:
    quit 1
