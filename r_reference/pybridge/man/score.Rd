% `python -m tools.generate` writes this from the declarations; do not edit it.
\name{score}
\alias{score}
\title{Contact list}
\description{Give each active member a risk of missing the coming wave, and plan contacts.}
\usage{
score(data, id = NULL, wave = NULL, responded = NULL, covariates = NULL, budget = 0,
    holdout = NULL, arms = NULL, detect = 5, evaluation = NULL, strategy = "risk",
    variables = NULL, answered_within = 3, coming_date = NULL, level = 0.95,
    model = NULL, seed = 0)
}
\arguments{
  \item{data}{A panel(), or what that takes as its data.}
  \item{id}{The column that identifies a person.}
  \item{wave}{The wave column of a long file.}
  \item{responded}{A column of 1 and 0 or yes and no; "code=11,12" for other codes; "resp_\{wave\}" in a wide file.}
  \item{covariates}{Predictors for every learner.}
  \item{budget}{How many people can be contacted or, if the arms have costs, how much can be spent.}
  \item{holdout}{The share of those chosen who are left uncontacted at random, to measure the effect. By default none or, if arms are to be tested, as many as each arm gets.}
  \item{arms}{Each arm's name and its cost for one person, which is 1 unless given. By default there is one arm, contact. Give a named vector or list.}
  \item{detect}{The effect, in points of response, for which the experiment's power and the size needed are given.}
  \item{evaluation}{An earlier experiment's evaluation (evaluation.json), to spend the budget where it adds most.}
  \item{strategy}{Whether the contacts should add as many respondents as possible (risk) or even out the panel. The choices are "risk", "representativeness".}
  \item{variables}{The variables on which the panel should be representative. By default the demographics.}
  \item{answered_within}{Pass over people who missed this many waves in a row; 0 passes over nobody.}
  \item{coming_date}{Its first day, such as 2027-03-01, or its year. By default as the recipe lists it, or else as long after the last wave as that was after the one before.}
  \item{level}{The level of the intervals for which the power is given.}
  \item{model}{A saved model to start from, or none. By default the shipped one.}
  \item{seed}{The seed for everything random.}
}
\value{A \link[=pybridge_results]{result}. The table has a row for each active member: id, risk, rank, reasons and, with a budget, action. `contacts` has only those to contact, and `power` says what an experiment can show.}
\examples{
\dontrun{
result <- score("example:gip", budget = 100, holdout = 0.2)  # simulated data
result
plot(result)
}
}
