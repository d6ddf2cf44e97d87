/* Walk from S to G without touching a wall or a visited cell. The maze has cycles. */
#include <stdio.h>
#include <unistd.h>

static char grid[11][16] = {
    "###############", "#S    #       #", "# ### # ### # #", "#   #     # # #",
    "### # ### # # #", "#     #     # #", "# ##### ### # #", "#     #   #   #",
    "# ### ### ### #", "#   #       #G#", "###############",
};

int main(void) {
    char moves[48];
    int x = 1, y = 1;
    if (read(0, moves, sizeof moves) != sizeof moves) return 2;
    for (int i = 0; i < 48; i++) {
        grid[y][x] = '#';
        if (moves[i] == 'n')
            y--;
        else if (moves[i] == 's')
            y++;
        else if (moves[i] == 'w')
            x--;
        else if (moves[i] == 'e')
            x++;
        else
            break;
        if (grid[y][x] == '#') break;
        if (grid[y][x] == 'G') {
            puts("granted");
            return 0;
        }
    }
    puts("denied");
    return 1;
}
