"""The gaps of a Shellsort, largest first."""

# EVOLVE-BLOCK-START
GAPS = [512, 256, 128, 64, 32, 16, 8, 4, 2, 1]
# EVOLVE-BLOCK-END
