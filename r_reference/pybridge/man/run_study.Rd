\name{run_study}
\alias{run_study}
\title{Run a study file}
\description{Runs a TOML study, such as the \file{rerun.toml} that is saved with every result.}
\usage{run_study(path)}
\arguments{\item{path}{The study file.}}
\value{The main table of the study's first analysis, as a data frame. Further tables are in \code{attr(, "tables")}.}
