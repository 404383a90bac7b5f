% `python -m tools.generate` writes this from the declarations; do not edit it.
\name{representativeness}
\alias{representativeness}
\title{Representativeness}
\description{Show the R-indicator of each wave, and which groups unbalance the panel.}
\usage{
representativeness(data, variables = NULL, id = NULL, wave = NULL, responded = NULL,
    covariates = NULL, level = 0.95)
}
\arguments{
  \item{data}{A panel(), or what that takes as its data.}
  \item{variables}{The variables, as they stood when each person joined. By default the demographics.}
  \item{id}{The column that identifies a person.}
  \item{wave}{The wave column of a long file.}
  \item{responded}{A column of 1 and 0 or yes and no; "code=11,12" for other codes; "resp_\{wave\}" in a wide file.}
  \item{covariates}{Predictors for every learner.}
  \item{level}{The level of the intervals.}
}
\value{A \link[=pybridge_results]{result}. The table has each wave's R-indicator, and `partials` has those of each variable and category.}
\examples{
\dontrun{
result <- representativeness("example:gip", variables = c("age", "education"))  # simulated data
result
plot(result)
}
}
