% `python -m tools.generate` writes this from the declarations; do not edit it.
\name{forecast}
\alias{forecast}
\title{Forecast}
\description{Forecast how many of today's members will answer each coming wave, and how many to recruit.}
\usage{
forecast(data, horizon = 6, id = NULL, wave = NULL, responded = NULL,
    covariates = NULL, by = NULL, coming_dates = NULL, target = NULL,
    effective = FALSE, probability = 0.9, recruit_every = NULL, design_effect = NULL,
    level = 0.9, seed = 0)
}
\arguments{
  \item{data}{A panel(), or what that takes as its data.}
  \item{horizon}{How many waves to forecast.}
  \item{id}{The column that identifies a person.}
  \item{wave}{The wave column of a long file.}
  \item{responded}{A column of 1 and 0 or yes and no; "code=11,12" for other codes; "resp_\{wave\}" in a wide file.}
  \item{covariates}{Predictors for every learner.}
  \item{by}{Variables, as they stood on joining, or cohort, for a forecast of each group. Several are crossed.}
  \item{coming_dates}{The first day of each coming wave, such as 2027-03-01, or its year. By default those that the recipe lists, and then the waves are as far apart as the last two.}
  \item{target}{The number of respondents that every wave should reach.}
  \item{effective}{The target is an effective sample size after weighting.}
  \item{probability}{The probability with which the recruitment plan keeps all the waves at the target or above.}
  \item{recruit_every}{Recruit once in this many waves. By default once only or, in a rotating panel, for every wave.}
  \item{design_effect}{Respondents for each unit of effective size. By default that of the design weights, adjusted for dropout on the demographics.}
  \item{level}{The probability that an interval is to cover.}
  \item{seed}{The seed for the simulated paths behind a target.}
}
\value{A \link[=pybridge_results]{result}. The table has a row for each wave ahead: the expected respondents, with an interval from low to high. `recruitment` has the plan for a target, and `accuracy` how the same method did on the panel's past.}
\examples{
\dontrun{
result <- forecast("example:gip", horizon = 6, by = "sex")  # simulated data
result
plot(result)
}
}
