% `python -m tools.generate` writes this from the declarations; do not edit it.
\name{attrition_weights}
\alias{attrition_weights}
\title{Weights}
\description{Make attrition weights for one wave or all, and show the balance before and after.}
\usage{
attrition_weights(data, wave = NULL, since = NULL, by = NULL, predictors = NULL,
    key_variables = NULL, checked_variables = NULL, trim = NULL, totals = NULL,
    totals_file = NULL, previous = NULL, replicates = 0, cluster = NULL,
    strata = NULL, seed = 0)
}
\arguments{
  \item{data}{A panel(), or what that takes as its data.}
  \item{wave}{The wave to weight, or all. By default the last.}
  \item{since}{Weight those who answered every wave from this one on.}
  \item{by}{Make the weights within groups such as arms, regions or cohort, so that each one's respondents stand for it.}
  \item{predictors}{The variables that the weights may adjust for. By default all usable columns, or the recipe's covariates.}
  \item{key_variables}{What the survey is about. They, the demographics and whatever predicts any of these are adjusted for.}
  \item{checked_variables}{What the study checks for bias. These are key variables too, unless they tell who takes part later.}
  \item{trim}{Cap each adjustment at this multiple of its cohort's median, even after raking. By default the cap of least estimated error.}
  \item{totals}{Known totals or shares to rake to, for each label, code or range of a variable. Cross variables, and their categories, with a star between them. Give a named vector or list.}
  \item{totals_file}{A table with the columns variable, category, and total, share or percent; and wave, if they differ by wave.}
  \item{previous}{The weights of earlier waves, as a saved file or folder. They stay as they are, and only new waves are made.}
  \item{replicates}{How many bootstrap replicate weights to add.}
  \item{cluster}{The sampling unit of the replicates. By default the recipe's cluster or household.}
  \item{strata}{The sampling strata, within which the replicates are drawn. By default the recipe's, or else the cohorts.}
  \item{seed}{The seed for everything random.}
}
\value{A \link[=pybridge_results]{result}. The table has a row for each respondent: id, weight, design_weight and any replicate weights. For all waves it has a row for each respondent and wave, with wave and longitudinal_weight as well. With households it also has cross_sectional_weight and household_weight.}
\examples{
\dontrun{
result <- attrition_weights("example:gip", wave = "all", replicates = 20)  # simulated data
result
plot(result)
}
}
