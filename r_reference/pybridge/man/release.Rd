% `python -m tools.generate` writes this from the declarations; do not edit it.
\name{release}
\alias{release}
\title{Data release}
\description{Write every wave's weights, response rates, R-indicators and bias, with one report in HTML and Word.}
\usage{
release(data, variables = NULL, id = NULL, wave = NULL, responded = NULL,
    covariates = NULL, by = NULL, indicator_variables = NULL,
    no_design_weight = FALSE, predictors = NULL, key_variables = NULL,
    checked_variables = NULL, trim = NULL, totals = NULL, totals_file = NULL,
    previous = NULL, replicates = 100, cluster = NULL, strata = NULL, seed = 0,
    weights_by = NULL, level = 0.95, folds = 5)
}
\arguments{
  \item{data}{A panel(), or what that takes as its data.}
  \item{variables}{The variables whose means or shares are checked, which makes them key variables of the weights. By default the key variables, or else the demographics.}
  \item{id}{The column that identifies a person.}
  \item{wave}{The wave column of a long file.}
  \item{responded}{A column of 1 and 0 or yes and no; "code=11,12" for other codes; "resp_\{wave\}" in a wide file.}
  \item{covariates}{Predictors for every learner.}
  \item{by}{Variables by which response rates are shown. By default the cohort, if there are several.}
  \item{indicator_variables}{What the R-indicators rest on. By default the demographics, or else the first columns known on joining.}
  \item{no_design_weight}{Start everybody from a weight of 1, although a column looks like a design weight.}
  \item{predictors}{The variables that the weights may adjust for. By default all usable columns, or the recipe's covariates.}
  \item{key_variables}{What the survey is about. They, the demographics and whatever predicts any of these are adjusted for.}
  \item{checked_variables}{What the study checks for bias. These are key variables too, unless they tell who takes part later.}
  \item{trim}{Cap each adjustment at this multiple of its cohort's median, even after raking. By default the cap of least estimated error.}
  \item{totals}{Known totals or shares to rake to, for each label, code or range of a variable. Cross variables, and their categories, with a star between them. Give a named vector or list.}
  \item{totals_file}{A table with the columns variable, category, and total, share or percent; and wave, if they differ by wave.}
  \item{previous}{The weights of earlier waves, as a saved file or folder. They stay as they are, and only new waves are made.}
  \item{replicates}{How many bootstrap replicates give the errors.}
  \item{cluster}{The sampling unit of the replicates. By default the recipe's cluster or household.}
  \item{strata}{The sampling strata, within which the replicates are drawn. By default the recipe's, or else the cohorts.}
  \item{seed}{The seed for everything random.}
  \item{weights_by}{Make the weights within groups such as arms, regions or cohort, so that each one's respondents stand for it.}
  \item{level}{The level of the intervals.}
  \item{folds}{The folds for cross-validating the bias that is left.}
}
\value{A \link[=pybridge_results]{result}. The table has the weights of all waves. The parts are in weights, rates, representativeness and bias.}
\examples{
\dontrun{
result <- release("example:gip", variables = c("satisfaction"), replicates = 20)  # simulated data
result
plot(result)
}
}
