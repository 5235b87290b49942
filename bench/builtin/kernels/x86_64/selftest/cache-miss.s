bc_about "a load of a flushed line misses every cache"
bc_requires clflush

# Some cores also count the neighbouring line that a prefetcher brings, or the flush itself.
bc_expect cache-misses, 0.8, 2.2

bc_body
        clflush [r14]
        mfence
        lfence
        mov rax, [r14]
        lfence
