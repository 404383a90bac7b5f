\name{estimate_effects}
\alias{estimate_effects}
\alias{rlassologitEffects}
\alias{tidy}
\title{Effects on dropout by double-lasso logit}
\description{
  Estimates each treatment's effect, with controls chosen by two lassos. \code{rlassologitEffects} takes the
  arguments of hdm's function of that name. It uses the corrected estimator; \code{method = "hdm"} gives hdm's numbers.
}
\usage{
estimate_effects(data, outcome, treatments, ...)
rlassologitEffects(x, y, index = seq_len(ncol(x)), I3 = NULL,
                   post = TRUE, ...)
}
\arguments{
  \item{data}{A data frame, whose factors, haven labels and user-missing values are kept, or a file's path.}
  \item{outcome, treatments}{Column names.}
  \item{x, y}{A matrix of treatments and controls, and the binary outcome.}
  \item{index}{The treatments among the columns of \code{x}: positions, names or a logical vector.}
  \item{I3}{A logical vector of the controls that are always kept.}
  \item{post}{Must be \code{TRUE}: the chosen controls are always refitted.}
  \item{...}{Options of the Python function, such as \code{controls}, \code{cluster}, \code{weights} or \code{method}.}
}
\value{
  A data frame with a row for each term, and methods for \code{print}, \code{summary}, \code{coef}, \code{vcov},
  \code{confint} (with \code{joint = TRUE} for simultaneous intervals), \code{tidy} (with \code{conf.level} and
  \code{exponentiate}) and \code{plot}. hdm's fields \code{coefficients}, \code{se}, \code{t} and \code{pval} can be read with \code{$}.
  Further tables are in \code{attr(, "tables")}.
}
\examples{
x <- matrix(rnorm(20000), 1000)
y <- rbinom(1000, 1, plogis(x[, 1] / 2 + x[, 3]))
if (reticulate::py_module_available("pybridge")) confint(rlassologitEffects(x, y, index = 1:2), joint = TRUE)
}
