/* Branches of which one side is impossible. */
#include "frame.inc"
begin
    cmp byte ptr [rsi], 10
    jae large
    cmp byte ptr [rsi], 20
    jae never
    quit 0
large:
    cmp byte ptr [rsi], 5
    jb never
    quit 1
never:
    quit 2
