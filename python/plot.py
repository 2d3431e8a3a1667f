"""What `fluxwalk plot` starts, with the result and the figure as its arguments."""

import sys

try:
    import h5netcdf  # noqa: F401  (xarray would look for it only later)

    from fluxwalk_plot.command import main
except ImportError as error:
    sys.exit(
        f"error: plotting needs Python's xarray, h5netcdf, h5py and matplotlib ({error}); install"
        " them with `pip install xarray h5netcdf h5py matplotlib` or `apt install python3-xarray"
        " python3-h5netcdf python3-matplotlib`, or name a Python that has them in FLUXWALK_PYTHON"
    )

sys.exit(main(sys.argv[1], sys.argv[2]))
