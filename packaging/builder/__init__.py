"""Builds the programs, with the libraries that they load, for the wheel and the tarball.

A `Toolchain` is a compiler with libraries: the system's own, conda-forge's, or Debian's for arm64.
`bundle` compiles with one and gathers the result in a folder that runs from anywhere.
../wheel_hook.py puts that folder into a wheel whenever pip builds one, and `release` makes the
files of a release.
"""
