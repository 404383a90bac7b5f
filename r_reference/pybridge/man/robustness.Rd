% `python -m tools.generate` writes this from the declarations; do not edit it.
\name{robustness}
\alias{robustness}
\title{Your finding under attrition}
\description{Test whether attrition biases your own regression, mean or trial, reweight it, and bound it.}
\usage{
robustness(data, outcome, terms = NULL, wave = NULL, model = "wave", arm = NULL,
    since = NULL, family = NULL, event = NULL, references = NULL, categorical = NULL,
    where = NULL, focus = NULL, threshold = NULL, blocks = NULL, baseline = NULL,
    scale = NULL, predictors = NULL, trim = NULL, replicates = 200, cluster = NULL,
    strata = NULL, level = 0.95, seed = 0)
}
\arguments{
  \item{data}{A panel(), or what that takes as its data.}
  \item{outcome}{The outcome of your model, such as wage or log(wage). It may be your model's formula, such as income ~ sex * age, or income ~ 1 for a mean.}
  \item{terms}{The regressors of your model; without any, it is a mean. sex:age is an interaction, age^2 a square and log(income) a logarithm; score@1 is score as it was at wave 1, and wave gives a dummy for each wave.}
  \item{wave}{The wave of your model, or its last one. By default the last that asked the outcome.}
  \item{model}{A regression at one wave; one that is pooled over waves; one of the outcome's change since an earlier wave, on the terms as they were then; or one within persons, with fixed effects. The choices are "wave", "pooled", "change", "within".}
  \item{arm}{In a randomised trial, the column with the arm to which a person was assigned.}
  \item{since}{The first wave of a model over several. By default the first that asked the outcome.}
  \item{family}{By default a yes/no outcome gets a logit, but is linear in a mean, in a trial and within persons. The choices are "linear", "logit".}
  \item{event}{The outcome's codes that count as yes. By default the one that says yes, else the higher of two.}
  \item{references}{The category of a term with which its others are compared, and the control arm of a trial. Give a named vector or list.}
  \item{categorical}{Terms whose numbers are mere codes.}
  \item{where}{Fit the model only to those with these codes in a column. The others do not count as missing. Give a named vector or list.}
  \item{focus}{The terms that your finding is about. By default the arm, or else all.}
  \item{threshold}{The value at which your finding would be overturned. By default 0, and none for a mean.}
  \item{blocks}{The groups within which the arms were drawn, perhaps with unequal chances. Several are crossed. By default the strata.}
  \item{baseline}{The variables that tighten the bounds and test for selective attrition. By default the first answers that predict the outcome, or only the demographics if the arms already differ in those answers.}
  \item{scale}{The outcome's lowest and highest possible value, for Manski's bounds. By default the lowest and highest seen.}
  \item{predictors}{What the weights may adjust for besides your model's variables. By default all usable columns.}
  \item{trim}{Cap each adjustment at this multiple of the median.}
  \item{replicates}{How many bootstrap replicates give the errors.}
  \item{cluster}{The units that were sampled or assigned. By default the recipe's cluster or household.}
  \item{strata}{The sampling strata. By default the recipe's.}
  \item{level}{The level of the intervals.}
  \item{seed}{The seed for the replicates.}
}
\value{A \link[=pybridge_results]{result}. The table has a row for each term: unweighted as it is, and estimate, std_error, conf_low and conf_high under weights made for the model. `who_left`, `first_wave`, `tipping`, `tests`, `bounds` and `weights` go further, and `paragraph` is a reply to a referee.}
\examples{
\dontrun{
result <- robustness("example:trial", outcome = "wellbeing", arm = "arm", replicates = 100)  # simulated data
result
plot(result)
}
}
