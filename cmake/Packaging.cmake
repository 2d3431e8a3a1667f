# What `cmake --install` and `cpack` deliver.

install(TARGETS fluxwalk)
install(DIRECTORY python examples DESTINATION ${CMAKE_INSTALL_DATADIR}/fluxwalk
        PATTERN __pycache__ EXCLUDE PATTERN *.h5 EXCLUDE)
install(FILES README.md TYPE DOC)
install(DIRECTORY docs TYPE DOC)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The fluxwalk project")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "python3, python3-h5netcdf, python3-matplotlib, python3-xarray")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS openmpi-bin)
include(CPack)
