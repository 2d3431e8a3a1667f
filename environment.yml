# All that fluxwalk needs to build, run and plot, without root. The cluster supplies nvcc and MPI.
name: fluxwalk
channels:
  - conda-forge
  - nodefaults
dependencies:
  - cli11
  - cmake>=3.25
  - eigen
  - fmt
  - gemmi
  - gcc=13
  - gxx=13
  - gcc_linux-64=13
  - gxx_linux-64=13
  - hdf5
  - libtiff>=4.5
  - ninja
  - nlohmann_json
  - pkg-config
  - tomlplusplus
  - zlib
  - python>=3.11
  - h5netcdf
  - h5py
  - matplotlib-base
  - xarray
