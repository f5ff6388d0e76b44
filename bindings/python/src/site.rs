//! Status policy, for a crawler that does its own fetching.

use std::collections::BTreeMap;

use maycrawl::Query;
use maycrawl::policy::{Evidence, Policy, Ruleset, Ruling};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict};

use crate::convert::{Error, Raise, bytes, named, plain, seconds_of, text, time_of, with_agents};
use crate::rules::{Recipe, Rules, frozen};

/// What is known of one origin's robots.txt: the latest fetch, and the history that matters.
#[pyclass(module = "maycrawl", frozen)]
pub struct Site(pub maycrawl::policy::Site);

/// `query` with the policy that a call's arguments name.
fn with_policy(
    query: Query,
    ruleset: Option<&str>,
    on_behalf: bool,
    site_is_up: Option<bool>,
) -> PyResult<Query> {
    let policy = match ruleset {
        Some(name) => Policy::from(named::<Ruleset>(name)?),
        None => query.policy(),
    };
    Ok(query.with_policy(policy.with_on_behalf(on_behalf).with_site_is_up(site_is_up)))
}

pub fn ruling_dict<'py>(py: Python<'py>, ruling: &Ruling) -> PyResult<Bound<'py, PyAny>> {
    let dict = plain(py, &ruling.cell)?;
    dict.set_item("policy", ruling.ruleset.as_str())?;
    dict.set_item("answer", ruling.answer.map(|source| source.as_str()))?;
    dict.set_item("stale", ruling.stale)?;
    dict.set_item("valid_until", seconds_of(ruling.valid_until))?;
    Ok(dict)
}

pub fn evidence_dict<'py>(py: Python<'py>, evidence: &Evidence) -> PyResult<Bound<'py, PyAny>> {
    let mut bodiless = evidence.clone();
    bodiless.set_body(b"", 0);
    let dict = plain(py, &bodiless)?;
    dict.set_item("kind", evidence.kind().as_str())?;
    dict.set_item("body", PyBytes::new(py, &evidence.body))?;
    dict.set_item("truncated", evidence.truncated)?;
    dict.set_item("time", seconds_of(evidence.time))?;
    dict.set_item("duration", evidence.duration.as_secs_f64())?;
    Ok(dict)
}

impl Site {
    fn after(previous: Option<&Self>, evidence: Evidence) -> Self {
        Self(maycrawl::policy::Site::after(previous.map(|site| &site.0), evidence))
    }
}

#[pymethods]
impl Site {
    /// The site after a final response, once redirects are followed. The body may be compressed
    /// as it was sent, or decoded already.
    #[staticmethod]
    #[pyo3(signature = (status, body=None, headers=None, *, time=None, previous=None))]
    fn from_response(
        status: u16,
        body: Option<&Bound<'_, PyAny>>,
        headers: Option<&Bound<'_, PyAny>>,
        time: Option<f64>,
        previous: Option<&Self>,
    ) -> PyResult<Self> {
        let mut pairs = Vec::new();
        if let Some(headers) = headers {
            let items = if headers.hasattr("items")? {
                headers.call_method0("items")?
            } else {
                headers.clone()
            };
            for item in items.try_iter()? {
                let item = item?;
                let (name, value) = (item.get_item(0)?, item.get_item(1)?);
                pairs.push((text(&name)?.into_owned(), bytes(&value)?.into_owned()));
            }
        }
        let body = body.map(bytes).transpose()?.unwrap_or_default();
        Ok(Self::after(previous, Evidence::response(status, pairs, body, time_of(time)?)))
    }

    /// The site after a fetch with no final response, such as a `timeout` or a `dns` failure.
    #[staticmethod]
    #[pyo3(signature = (failure, *, time=None, previous=None))]
    fn from_failure(failure: &str, time: Option<f64>, previous: Option<&Self>) -> PyResult<Self> {
        Ok(Self::after(previous, Evidence::failure(named(failure)?, failure, time_of(time)?)))
    }

    /// The rules at `now`: the file's, or one answer for the whole origin.
    #[pyo3(signature = (
        agent, engine="google", policy=None, now=None, on_behalf=false, site_is_up=None
    ))]
    fn rules(
        this: &Bound<'_, Self>,
        agent: &Bound<'_, PyAny>,
        engine: &str,
        policy: Option<&str>,
        now: Option<f64>,
        on_behalf: bool,
        site_is_up: Option<bool>,
    ) -> PyResult<Rules> {
        let agent = frozen(agent)?;
        let now = time_of(now)?;
        let query = with_agents(&agent, |agents| Ok(Query::chain(agents.iter().copied())))?;
        let query = with_policy(query.with_engine(named(engine)?), policy, on_behalf, site_is_up)?;
        let rules = query.of_site(&this.get().0, now).or_raise()?.into_first();
        let arguments = (agent, engine, policy, seconds_of(now), on_behalf, site_is_up)
            .into_pyobject(this.py())?;
        let recipe = Recipe::Method(this.clone().into_any().unbind(), arguments.unbind());
        Ok(Rules { rules, recipe })
    }

    /// What a policy makes of the site at `now`, and until when.
    #[pyo3(signature = (policy=None, now=None, on_behalf=false, site_is_up=None))]
    fn ruling<'py>(
        &self,
        py: Python<'py>,
        policy: Option<&str>,
        now: Option<f64>,
        on_behalf: bool,
        site_is_up: Option<bool>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let policy = with_policy(Query::new("*"), policy, on_behalf, site_is_up)?.policy();
        ruling_dict(py, &self.0.ruling(policy, time_of(now)?))
    }

    /// The latest fetch.
    #[getter]
    fn evidence<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        Ok(evidence_dict(py, self.0.latest())?.cast_into()?)
    }

    /// When to fetch again, in seconds since 1970.
    #[getter]
    fn next_fetch(&self) -> f64 {
        seconds_of(self.0.next_fetch())
    }

    /// The headers that make that fetch conditional.
    #[getter]
    fn validators(&self) -> BTreeMap<&str, &str> {
        self.0.conditional_headers().collect()
    }

    /// The whole site as one line of JSON, which every later release reads.
    fn to_json(&self) -> PyResult<String> {
        self.0.to_json().map_err(|error| Error::new_err(error.to_string()))
    }

    /// Reads what `to_json` wrote.
    #[staticmethod]
    fn from_json(json: &Bound<'_, PyAny>) -> PyResult<Self> {
        let site = maycrawl::policy::Site::from_json(&text(json)?);
        site.map(Self).map_err(|error| Error::new_err(error.to_string()))
    }

    /// Pickles name this method, and hold the fields as serde writes them.
    #[staticmethod]
    fn _from_json(text: &str) -> PyResult<Self> {
        serde_json::from_str(text).map(Self).map_err(|error| Error::new_err(error.to_string()))
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<(Bound<'py, PyAny>, (String,))> {
        let json =
            serde_json::to_string(&self.0).map_err(|error| Error::new_err(error.to_string()))?;
        Ok((py.get_type::<Self>().getattr("_from_json")?, (json,)))
    }
}
