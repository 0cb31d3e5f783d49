add_subdirectory(driver)
add_subdirectory(doppio)
add_subdirectory(doppio-opt)
add_subdirectory(doppio-run)
