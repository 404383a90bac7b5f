# R for `pybridge validate` and for the tests. hdm itself comes from CRAN: install.packages("hdm").
name: pybridge-r
channels: [conda-forge, nodefaults]
dependencies:
  - python>=3.11
  - numpy
  - r-base=4.5
  - rpy2
  # hdm's dependencies
  - r-checkmate
  - r-formula
  - r-ggplot2
  - r-glmnet
  - r-mass
  # the R package
  - r-bit64
  - r-generics
  - r-haven
  - r-reticulate
  # references for the tests
  - r-sandwich
  - r-survey
  - r-survival
