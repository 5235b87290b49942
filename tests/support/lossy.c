/* lossy SEED ONE_IN: copies stdin to stdout, and drops or corrupts one byte in ONE_IN. */
#include <stdlib.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    srand48(strtol(argv[1], nullptr, 10));
    long one_in = strtol(argv[2], nullptr, 10);
    unsigned char bytes[4096];
    for (ssize_t size; (size = read(STDIN_FILENO, bytes, sizeof(bytes))) > 0;) {
        size_t kept = 0;
        for (ssize_t i = 0; i < size; i++) {
            if (lrand48() % one_in != 0)
                bytes[kept++] = bytes[i];
            else if (lrand48() % 2)
                bytes[kept++] = (unsigned char)(bytes[i] + 1 + lrand48() % 255);
        }
        if (write(STDOUT_FILENO, bytes, kept) != (ssize_t)kept)
            return 1;
    }
    return 0;
}
