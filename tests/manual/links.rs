//! Each link to a file of the repository finds it, and the heading or the item of code that it names.

use pulldown_cmark::{Event, Tag};

use super::{Page, in_repository, text_within};

/// GitHub's anchors for the headings of `page`.
fn anchors(page: &Page) -> Vec<String> {
    let (events, mut anchors) = (page.events(), Vec::new());
    for (place, (event, _)) in events.iter().enumerate() {
        if let Event::Start(Tag::Heading { .. }) = event {
            let mut anchor = text_within(&events[place..]).to_lowercase().replace(' ', "-");
            anchor.retain(|letter| letter.is_alphanumeric() || "-_".contains(letter));
            let mut choices =
                [anchor.clone()].into_iter().chain((1..).map(|count| format!("{anchor}-{count}")));
            anchors.push(choices.find(|choice| !anchors.contains(choice)).unwrap());
        }
    }
    anchors
}

/// What is wrong with a link of `page` whose text begins with `label`.
fn fault(page: &Page, url: &str, label: &Event) -> Option<String> {
    let (file, anchor) = url.split_once('#').unwrap_or((url, ""));
    let path = in_repository(&page.name).with_file_name(file);
    if !path.exists() {
        return Some("there is no such file".into());
    }
    let read = || if file.is_empty() { page.text.clone() } else { std::fs::read_to_string(&path).unwrap() };
    if !anchor.is_empty() {
        let anchors = anchors(&Page { name: file.into(), text: read() });
        return anchors.iter().all(|known| known != anchor).then(|| format!("its headings are {anchors:?}"));
    }
    let is_in_name = |letter: char| letter.is_alphanumeric() || letter == '_';
    match label {
        Event::Code(item)
            if file.ends_with(".rs") && item.split("::").all(|name| name.chars().all(is_in_name)) =>
        {
            let source = read();
            let has = |name: &&str| source.split(|letter| !is_in_name(letter)).any(|word| word == *name);
            item.split("::").find(|name| !has(name)).map(|name| format!("it has no `{name}`"))
        }
        _ => None,
    }
}

fn faults(page: &Page) -> Vec<String> {
    let check = |pair: &[(Event, usize)]| match &pair[0] {
        (Event::Start(Tag::Link { dest_url: url, .. } | Tag::Image { dest_url: url, .. }), line)
            if !url.contains("://") =>
        {
            fault(page, url, &pair[1].0).map(|fault| format!("{}:{line}: {url}: {fault}", page.name))
        }
        _ => None,
    };
    page.events().windows(2).filter_map(check).collect()
}

#[test]
fn every_link_leads_somewhere() {
    let faults: Vec<_> = Page::all().iter().flat_map(faults).collect();
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn a_moved_file_a_renamed_heading_and_a_renamed_function_are_found() {
    let text = "# A `b`, c\n# A b c\n[x](#a-b-c) [x](#a-b-c-1) [`Project::new`](../tests/support/mod.rs)\n\
                [x](gone.md)\n[x](#a)\n[`Project::gone`](../tests/support/mod.rs)";
    insta::assert_snapshot!(faults(&Page { name: "docs/new.md".into(), text: text.into() }).join("\n"), @r#"
    docs/new.md:4: gone.md: there is no such file
    docs/new.md:5: #a: its headings are ["a-b-c", "a-b-c-1"]
    docs/new.md:6: ../tests/support/mod.rs: it has no `gone`
    "#);
}
