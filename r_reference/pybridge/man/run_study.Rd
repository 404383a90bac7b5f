\name{run_study}
\alias{run_study}
\title{Run a study file}
\description{Runs every analysis that a study file describes, such as the \code{rerun.toml} saved with a result.}
\usage{run_study(path)}
\arguments{\item{path}{The study file.}}
\value{A \link[=pybridge_results]{result}; if the study has several analyses, a named list of them.}
