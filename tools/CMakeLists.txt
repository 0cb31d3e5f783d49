add_subdirectory(doppio-run)
