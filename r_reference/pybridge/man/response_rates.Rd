% `python -m tools.generate` writes this from the declarations; do not edit it.
\name{response_rates}
\alias{response_rates}
\title{Response rates}
\description{Give AAPOR's response, cooperation, refusal and contact rates, and retention, by wave and group.}
\usage{
response_rates(data, by = NULL, id = NULL, wave = NULL, responded = NULL,
    covariates = NULL)
}
\arguments{
  \item{data}{A panel(), or what that takes as its data.}
  \item{by}{Variables, as they stood when each person joined, or cohort. Several are crossed.}
  \item{id}{The column that identifies a person.}
  \item{wave}{The wave column of a long file.}
  \item{responded}{A column of 1 and 0 or yes and no; "code=11,12" for other codes; "resp_\{wave\}" in a wide file.}
  \item{covariates}{Predictors for every learner.}
}
\value{A \link[=pybridge_results]{result}. The table has a row for each wave and group: the counts, rr1 to rr6, the other rates that the codes can give, and retention. With a design weight, each rate comes again with _weighted after its name.}
\examples{
\dontrun{
result <- response_rates("example:gip", by = c("cohort"))  # simulated data
result
plot(result)
}
}
