\name{backtest}
\alias{backtest}
\alias{score}
\alias{panel}
\title{Predict next-wave nonresponse}
\description{
  \code{backtest} predicts each wave from earlier ones. \code{score} gives each active member's risk for the coming
  wave. \code{panel} bundles data with the keys of a recipe.
}
\usage{
backtest(data, id = NULL, wave = NULL, responded = NULL, covariates = NULL,
         sources = list(), ...)
score(data, id = NULL, wave = NULL, responded = NULL, covariates = NULL, ...)
panel(data, ...)
}
\arguments{
  \item{data}{A long data frame, the path of a file or recipe, or the result of \code{panel}.}
  \item{id, wave}{The person and wave columns.}
  \item{responded}{A column that is 1 for a response. Without it, a missed wave is an absent row.}
  \item{covariates}{Further predictors.}
  \item{sources}{Other panels to train on: paths of recipes, or results of \code{panel}.}
  \item{...}{Options of the Python function, such as \code{learners} or \code{budget}; for \code{panel}, a recipe's keys.}
}
\value{A data frame with methods for \code{print}, \code{summary}, \code{tidy} and \code{plot}.}
