\name{pybridge_results}
\alias{pybridge_results}
\alias{save_results}
\alias{plot.pybridge}
\alias{tidy}
\alias{glance}
\title{What a result can do}
\description{
  A result is its main table as a data frame. \code{print} shows the findings, a summary and the notes; \code{summary},
  \code{tidy} and \code{glance} give data frames. Further tables are in \code{attr(x, "tables")}.

  Effects also have \code{coef}, \code{vcov}, \code{nobs}, \code{confint} (with \code{joint = TRUE} for intervals that
  hold for all terms at once) and \code{tidy} with \code{conf.level} and \code{exponentiate}.

  Weights with replicates become a design of the package survey by
  \code{survey::as.svrepdesign(x, data, by = "pid")}, where \code{by} names the id column of \code{data} and, if that
  is a long file, its wave column. So do the weights that \code{robustness} made for a model; its result also has
  \code{coef}.
}
\usage{
\method{plot}{pybridge}(x, chart = NULL, main = NULL, scale = NULL, metric = NULL, ...)
save_results(x, folder, formats = c("csv", "svg", "png"))
}
\arguments{
  \item{x}{A result of this R session.}
  \item{chart}{The name of a chart, as in the saved files. By default the main one.}
  \item{main}{Another title.}
  \item{scale}{For effects: \code{"log-odds"}, \code{"odds-ratio"} or \code{"points"}.}
  \item{metric}{For a backtest: a column such as \code{"auroc_respondents"}.}
  \item{...}{Not used.}
  \item{folder}{The folder to write the tables and charts to.}
  \item{formats}{Any of csv, xlsx, docx, tex, sav, dta, svg, png, pdf and html.}
}
\value{\code{plot} gives its result back, and \code{save_results} the paths written, both invisibly.}
