\name{train_model}
\alias{train_model}
\title{Pre-train a model on some panels}
\description{Saves a starting model for the argument \code{model} of other functions. It holds no microdata.}
\usage{train_model(panels, path)}
\arguments{
  \item{panels}{A \code{\link{panel}}, the path of a recipe, or a list of them.}
  \item{path}{The model's file, such as \code{"model.json"}.}
}
\value{The path, invisibly.}
