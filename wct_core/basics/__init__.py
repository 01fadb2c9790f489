"""What every room uses: the one error, checks of values, whole files, and versions of formats. Free of torch."""
