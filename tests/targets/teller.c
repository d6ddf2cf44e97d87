/* A menu of numbered commands, read with scanf. */
#include <stdio.h>

int main(void) {
    int balance = 0, has_card = 0, command, amount;
    for (int turn = 0; turn < 6 && scanf("%d", &command) == 1; turn++) {
        if (command == 1 && scanf("%d", &amount) == 1) {
            if (amount > 0 && amount <= 400) balance += amount;
        } else if (command == 2) {
            if (balance >= 1000) has_card = 1, balance -= 1000;
        } else if (command == 3) {
            if (has_card && balance == 77) return puts("granted") < 0;
        } else {
            break;
        }
    }
    return 1;
}
