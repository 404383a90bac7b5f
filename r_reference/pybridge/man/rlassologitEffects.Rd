\name{rlassologitEffects}
\alias{rlassologitEffects}
\title{Effects with the arguments of hdm's function}
\description{
  Takes the arguments of the function of this name in the package hdm. It uses the corrected estimator;
  \code{method = "hdm"} gives hdm's numbers.
}
\usage{
rlassologitEffects(x, y, index = seq_len(ncol(x)), I3 = NULL,
                   post = TRUE, ...)
}
\arguments{
  \item{x, y}{A matrix of treatments and controls, and the binary outcome.}
  \item{index}{The treatments among the columns of \code{x}: positions, names or a logical vector.}
  \item{I3}{A logical vector of the controls that are always kept.}
  \item{post}{Must be \code{TRUE}: the chosen controls are always refitted.}
  \item{...}{Options of \code{\link{estimate_effects}}.}
}
\value{
  A \link[=pybridge_results]{result}. hdm's fields \code{coefficients}, \code{se}, \code{t} and \code{pval} can be read
  with \code{$}.
}
\examples{
\dontrun{
x <- matrix(rnorm(20000), 1000)  # simulated
y <- rbinom(1000, 1, plogis(x[, 1] / 2 + x[, 3]))
confint(rlassologitEffects(x, y, index = 1:2), joint = TRUE)
}
}
