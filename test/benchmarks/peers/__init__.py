"""Other runtimes, each as a program that answers to the flags of doppio-run."""
