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
    \item{\code{covariates}}{Predictors for every learner.}
    \item{\code{paradata}}{Predictors for the recommended model alone.}
    \item{\code{exit_after}}{People leave the panel after this many misses in a row.}}}
}
\value{A panel, which every analysis takes as its data.}
\examples{
\dontrun{
panel("example:gip")  # simulated data
}
}
