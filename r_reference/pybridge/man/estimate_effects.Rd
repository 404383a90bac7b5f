% `python -m tools.generate` writes this from the declarations; do not edit it.
\name{estimate_effects}
\alias{estimate_effects}
\title{Effects}
\description{Estimate each treatment's effect on dropout, with controls chosen by double lasso.}
\usage{
estimate_effects(data, outcome, treatments, event = NULL, interactions = NULL,
    references = NULL, wild_values = "refuse", groups = NULL, variables = NULL,
    where = NULL, controls = NULL, exclude = NULL, keep = NULL, shapes = "flexible",
    weak_confounders = TRUE, squares = FALSE, pairs = NULL, outcome_wave = NULL,
    weights = NULL, cluster = NULL, strata = NULL, independent_rows = FALSE,
    model = "logit", method = "double-selection", penalty = "plug-in", folds = 5,
    repeats = 3, level = 0.95, seed = 0, scale = "log-odds", diagnose = FALSE,
    at_wave = NULL, from_wave = NULL, to_wave = NULL, misses = NULL,
    controls_at = "treatment", by = NULL, beside = NULL, specifications = NULL,
    benchmark = NULL, benchmark_times = 1.0, encoding = NULL, decimal = NULL,
    day_first = NULL, header = NULL, sheet = NULL, kinds = NULL, missing = NULL)
}
\arguments{
  \item{data}{A data frame, whose factors and haven labels are kept, or the path of a file; or a panel().}
  \item{outcome}{The column whose values the treatments may change. In a panel: dropout, attrition, return, or a kind of nonresponse such as refusal or noncontact. It may be a formula, such as dropout ~ online * education, which names the treatments and their interactions too. Controls may follow a vertical bar.}
  \item{treatments}{The columns whose effects are wanted.}
  \item{event}{The outcome's codes that count as the event. By default the one that says yes, else the higher of two.}
  \item{interactions}{Pairs of treatments, as online:education.}
  \item{references}{The category of a treatment with which its others are compared. By default the first, unless it is rare or a refusal; of yes and no, no. Give a named vector or list.}
  \item{wild_values}{What to do if a few values of a numeric treatment lie far from all others, as undeclared codes do. The choices are "refuse", "drop", "keep".}
  \item{groups}{A heading for plots and tables, with the treatments under it. Give a named vector or list.}
  \item{variables}{Merged, recoded and derived variables. Give a named vector or list.}
  \item{where}{Use only the rows with these codes in a column. Give a named vector or list.}
  \item{controls}{The candidates for the lassos, by name or pattern. By default all other usable columns.}
  \item{exclude}{Columns or patterns that are no controls.}
  \item{keep}{Controls that the lassos never drop.}
  \item{shapes}{Whether a numeric control may enter curved, clipped or as categories, or only as a straight line. The choices are "flexible", "linear".}
  \item{weak_confounders}{Sum the controls that are each too weak for the lassos into one, where together they move an estimate.}
  \item{squares}{Add the squares of the numeric controls. Flexible shapes include them.}
  \item{pairs}{Add the pairwise products of these controls.}
  \item{outcome_wave}{The outcome's wave as column names spell it, where its own name does not.}
  \item{weights}{The survey weights. In a panel, by default the recipe's; none does without.}
  \item{cluster}{The clusters, such as interviewers or households. By default the recipe's, or the person if people have several rows.}
  \item{strata}{The sampling strata. In a panel, by default the recipe's; none does without.}
  \item{independent_rows}{Do not cluster by person or household unasked.}
  \item{model}{A logit, or a linear model for a continuous outcome. The choices are "logit", "linear".}
  \item{method}{The estimator. The choices are "double-selection", "optimal-instrument", "cross-fit", "hdm".}
  \item{penalty}{Whether a formula or cross-validation sets the lassos' penalties. The choices are "plug-in", "cv".}
  \item{folds}{The folds for cross-fitting and cross-validation.}
  \item{repeats}{How often cross-fitting is repeated with new folds.}
  \item{level}{The level of the intervals.}
  \item{seed}{The seed for everything random.}
  \item{scale}{The scale of the saved plots and tables. The choices are "log-odds", "odds-ratio", "points".}
  \item{diagnose}{Also save the estimates under other controls and penalties.}
  \item{at_wave}{In a panel, follow only this wave's people to the next wave. By default all waves are pooled.}
  \item{from_wave}{The first wave whose people are followed to the next.}
  \item{to_wave}{The last wave whose people are followed to the next.}
  \item{misses}{For the outcome attrition, the misses in a row that count as leaving. By default, never answering again.}
  \item{controls_at}{In a panel or long file, take the default controls as known when the treatment was measured, on joining, or at the last wave before the outcome. The choices are "treatment", "joining", "latest".}
  \item{by}{Estimate the effects within each category of these columns too, and test whether they differ. Several are crossed.}
  \item{beside}{Further outcomes to show side by side, such as attrition.}
  \item{specifications}{Further models to show side by side: each one's heading, and the options in which it differs. Give a named vector or list.}
  \item{benchmark}{Bound the effects under an unobserved confounder as strong as these controls together. By default, as strong as each term's strongest control.}
  \item{benchmark_times}{How many times as strong as the benchmark the unobserved confounder is taken to be.}
  \item{encoding}{The file's text encoding, if it states a wrong one.}
  \item{decimal}{The decimal mark of a CSV file, if it is ambiguous. The choices are ".", ",".}
  \item{day_first}{Whether 01/02/2020 is 1 February, in columns where it could also be 2 January.}
  \item{header}{Whether a CSV file or a sheet has a row of names. Without one, columns are numbered.}
  \item{sheet}{The sheet of a spreadsheet.}
  \item{kinds}{A column's kind, in place of the one inferred. The choices are "numeric", "categorical", "identifier", "text", "date". Give a named vector or list.}
  \item{missing}{All of a column's missing codes, in place of those inferred. An empty list keeps every code as a value. Give a named vector or list.}
}
\value{A \link[=pybridge_results]{result}. The table has a row for each term: its estimate, standard error, intervals and p-values.}
\examples{
\dontrun{
result <- estimate_effects("example:recruitment", outcome = "dropout", treatments = c("online", "education"))  # simulated data
result
plot(result)
}
}
