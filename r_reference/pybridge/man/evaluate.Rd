% `python -m tools.generate` writes this from the declarations; do not edit it.
\name{evaluate}
\alias{evaluate}
\title{Evaluate an experiment}
\description{Estimate what each arm of an experiment did to response, and what an added respondent cost.}
\usage{
evaluate(data, assignment = NULL, arm = NULL, held_out = NULL, wave = NULL,
    blocks = NULL, exclude = NULL, costs = NULL, variables = NULL, by = NULL,
    level = 0.95, seed = 0)
}
\arguments{
  \item{data}{A panel(), or what that takes as its data.}
  \item{assignment}{The list that score saved (risk.csv), or any table of ids and arms. Several are pooled.}
  \item{arm}{The assignment's column that holds the arm; by default arm or action. Without an assignment, the panel's own.}
  \item{held_out}{The arm that the others are compared with. By default the one called hold out, control or 0.}
  \item{wave}{The wave at which the arms were first given, if the assignment does not say. Without it, the effects are those on the last wave, not adjusted for earlier response.}
  \item{blocks}{Columns of the assignment or the panel within whose groups the lots were drawn. A column called stratum or block, and the panel's strata, need not be named.}
  \item{exclude}{Columns that go with the arm but had no part in drawing it, such as those recorded afterwards.}
  \item{costs}{Each arm's cost for one person. By default the assignment's column cost, or else 1. Give a named vector or list.}
  \item{variables}{The variables of the balance table and the R-indicator, and those by which effects may differ. By default the demographics.}
  \item{by}{Variables, as they stood on joining, or cohort, for the effects within each group. Several are crossed.}
  \item{level}{The level of the intervals.}
  \item{seed}{The seed for the folds that test differences in effect.}
}
\value{A \link[=pybridge_results]{result}. The table has a row for each arm: its effect in points of response against the held out, conf_low, conf_high and cost_per_added. `balance`, `tiers`, `later` and `r_indicator` go further, and score takes the whole result.}
\examples{
\dontrun{
result <- evaluate("example:gip", arm = "incentive", wave = 21)  # simulated data
result
plot(result)
}
}
