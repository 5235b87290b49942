/* The exit statuses of the command. */
#pragma once

/* Only the gate of `compare` returns EXIT_UNDECIDED. EXIT_FAILED takes precedence over it. */
enum { EXIT_MEASURED, EXIT_FAILED, EXIT_USAGE, EXIT_UNDECIDED };
