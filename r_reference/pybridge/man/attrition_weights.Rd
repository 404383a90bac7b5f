% `python -m tools.generate` writes this from the declarations; do not edit it.
\name{attrition_weights}
\alias{attrition_weights}
\title{Weights}
\description{Make attrition weights, and show the balance before and after.}
\usage{
attrition_weights(data, wave = NULL, since = NULL, predictors = NULL,
    key_variables = NULL, trim = 5, totals = NULL, replicates = 0, cluster = NULL,
    strata = NULL, folds = 5, seed = 0)
}
\arguments{
  \item{data}{A panel(), or what that takes as its data.}
  \item{wave}{The wave to weight. By default the last.}
  \item{since}{Weight those who answered every wave from this one on.}
  \item{predictors}{What the lassos may choose from. By default the recipe's variables, or else all usable columns.}
  \item{key_variables}{What the survey is about; whatever predicts them is adjusted for. By default the demographics.}
  \item{trim}{Cap each adjustment at this multiple of its cohort's median.}
  \item{totals}{Known totals to rake to, for each category or range of a variable. Give a named vector or list.}
  \item{replicates}{How many bootstrap replicate weights to add.}
  \item{cluster}{The sampling unit of the replicates. By default the household.}
  \item{strata}{The sampling strata of the replicates.}
  \item{folds}{The folds for cross-fitting.}
  \item{seed}{The seed for everything random.}
}
\value{A \link[=pybridge_results]{result}. The table has a row for each respondent: id, weight, design_weight and any replicate weights.}
\examples{
\dontrun{
result <- attrition_weights("example:gip")  # simulated data
result
plot(result)
}
}
