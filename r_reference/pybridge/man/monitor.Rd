% `python -m tools.generate` writes this from the declarations; do not edit it.
\name{monitor}
\alias{monitor}
\title{Wave in the field}
\description{Follow an open wave: returns by day, the expected final count, the groups that lag and the open cases.}
\usage{
monitor(data, id = NULL, wave = NULL, responded = NULL, covariates = NULL, day = NULL,
    by = NULL, level = 0.9, model = NULL, seed = 0)
}
\arguments{
  \item{data}{A panel(), or what that takes as its data.}
  \item{id}{The column that identifies a person.}
  \item{wave}{The wave column of a long file.}
  \item{responded}{A column of 1 and 0 or yes and no; "code=11,12" for other codes; "resp_\{wave\}" in a wide file.}
  \item{covariates}{Predictors for every learner.}
  \item{day}{The last full day of fieldwork so far; the first is day 0. By default the day of the latest interview. If the last wave is closed, this shows it as it stood on that day.}
  \item{by}{Variables, as they stood on joining, or cohort, whose groups are watched one variable at a time. By default the demographics.}
  \item{level}{The probability that the interval is to cover.}
  \item{model}{A saved model to start from, or none. By default the shipped one.}
  \item{seed}{The seed for everything random.}
}
\value{A \link[=pybridge_results]{result}. The table has a row for each open case: id, risk given no answer yet, and rank. `final` has the expected final count with its interval, `returns` the returns by day, and `groups` each group's progress.}
\examples{
\dontrun{
result <- monitor("example:gip", day = 7)  # simulated data
result
plot(result)
}
}
