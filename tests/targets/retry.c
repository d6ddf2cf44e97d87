/* A prompt that asks again for as long as there is input. */
#include <stdio.h>

int main(void) {
    static const char password[] = "correct horse stapl";
    for (;; puts("again")) {
        char line[sizeof password - 1];
        size_t length = 0, same = 0;
        for (int letter; (letter = getchar()) != '\n';) {
            if (letter == EOF) return 1;
            if (length < sizeof line) line[length++] = (char)letter;
        }
        while (same < length && line[same] == password[same]) same++;
        if (same == sizeof line) return puts("granted") < 0;
    }
}
