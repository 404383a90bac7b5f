% `python -m tools.generate` writes this from the declarations; do not edit it.
\name{panel}
\alias{panel}
\title{Describe a panel}
\description{Says how a data frame or some files make a panel. Print it to see who was invited to each wave and responded.}
\usage{
panel(data, ...)
}
\arguments{
  \item{data}{A long or wide data frame, the path of a file, a folder or a recipe, or "example:gip".}
  \item{...}{Any key of a recipe, and most often these: \describe{
    \item{\code{id}}{The column that identifies a person.}
    \item{\code{wave}}{The wave column of a long file.}
    \item{\code{responded}}{A column of 1 and 0 or yes and no; "code=11,12" for other codes; "resp_\{wave\}" in a wide file.}
    \item{\code{recipe}}{One of gesis, gip, soep, mcs and freda.}
    \item{\code{weight}}{The design weight.}
    \item{\code{household}}{The column that identifies a household.}
    \item{\code{cluster}}{The column with the primary sampling unit.}
    \item{\code{strata}}{The column with the sampling stratum.}
    \item{\code{covariates}}{Predictors for every learner.}
    \item{\code{paradata}}{Predictors for the recommended model alone.}
    \item{\code{exit_after}}{People leave the panel after this many misses in a row.}
    \item{\code{rotation}}{How many waves a rotating panel keeps a person, or 0. By default the answers tell.}
    \item{\code{open_wave}}{The last wave is still in the field, and is no outcome.}
    \item{\code{interview_date}}{The column with the day on which a person answered.}
    \item{\code{days_late}}{The column with the days from a wave's start to the answer.}}}
}
\value{A panel, which every analysis takes as its data.}
\examples{
\dontrun{
panel("example:gip")  # simulated data
}
}
