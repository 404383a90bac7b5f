% `python -m tools.generate` writes this from the declarations; do not edit it.
\name{backtest}
\alias{backtest}
\title{Backtest}
\description{Predict each wave's nonresponse from earlier waves or from other panels, and measure how well that went.}
\usage{
backtest(data, id = NULL, wave = NULL, responded = NULL, covariates = NULL,
    sources = NULL, learners = NULL, rules = NULL, window = 10, waves = NULL,
    all_pairs = FALSE, model = NULL, top = 0.1, importance = FALSE, subgroups = NULL,
    seed = 0, scheduler = NULL, checkpoints = NULL)
}
\arguments{
  \item{data}{A panel(), or what that takes as its data.}
  \item{id}{The column that identifies a person.}
  \item{wave}{The wave column of a long file.}
  \item{responded}{A column of 1 and 0 or yes and no; "code=11,12" for other codes; "resp_\{wave\}" in a wide file.}
  \item{covariates}{Predictors for every learner.}
  \item{sources}{Other panels to learn from.}
  \item{learners}{The prediction methods to compare. From Python, any scikit-learn classifier or pipeline may be among them. The choices are "recommended", "pretrained", "missed-last", "logit", "penalised-logit", "random-forest", "gradient-boosting". By default all.}
  \item{rules}{Which of a source's waves may be learned from. The choices are "latest-available", "life-cycle". By default all.}
  \item{window}{The most waves that a published learner is trained on.}
  \item{waves}{Test only this many waves, starting with the panel's second.}
  \item{all_pairs}{Make every panel a target, and every other one its source.}
  \item{model}{A saved model to start from, or none. By default the shipped one.}
  \item{top}{The share of highest risks that precision and recall count as predicted to miss.}
  \item{importance}{Measure each predictor's permutation importance.}
  \item{subgroups}{Report results by these columns.}
  \item{seed}{The seed for everything random.}
  \item{scheduler}{The address of your Dask cluster. Predictors travel to it, and ids never do.}
  \item{checkpoints}{A folder for finished parts of the work, so that an interrupted run resumes.}
}
\value{A \link[=pybridge_results]{result}. The table has the AUROC, precision and recall of each target, source, rule, learner, setting and wave.}
\examples{
\dontrun{
result <- backtest("example:gip", learners = c("recommended", "missed-last"))  # simulated data
result
plot(result)
}
}
